"""A small KAN-iTransformer, built from the paper's layers, that forecasts what the online ridge misses.

`fitting` trains several of `network` with torch, on `tokens`. `ensemble` runs their stored weights with numpy, so a
trained model needs no torch.
"""
