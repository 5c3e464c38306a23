"""The plugin system: what plugins register, how they are loaded and how hooks are called."""
