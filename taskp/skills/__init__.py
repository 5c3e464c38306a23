"""Skills: their model, discovery, inputs, templates and plans."""
