"""A fitter for each feature block that draws on other sales. `feature_set` lists them."""
