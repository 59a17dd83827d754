"""The KAN-iTransformer and its preparation of data, as published. Only this package imports torch."""
