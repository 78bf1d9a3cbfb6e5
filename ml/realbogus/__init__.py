"""Tell real sources from bogus ones, and measure what a cut loses.

`training.train` and `scoring.score` are the way in. Only they, `network` and `fitting` need torch.
"""
