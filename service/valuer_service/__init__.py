"""How a model is reached over HTTP. Internal: the routes are the public interface."""
