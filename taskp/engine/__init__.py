"""Running a skill, from request to result."""
