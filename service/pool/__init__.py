"""The processes that run the models, and the queue before them."""
