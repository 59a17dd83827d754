"""The KAN-iTransformer and its preparation of data, as published. It needs torch to train and to run."""
