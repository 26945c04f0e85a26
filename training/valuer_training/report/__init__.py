"""The HTML page that shows whether a model deserves trust."""
