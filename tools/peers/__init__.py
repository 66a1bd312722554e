"""Other projects' samplers, run from the files of their wheels without installing them."""
