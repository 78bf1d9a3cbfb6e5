"""When to stop: random audits, the finds still unfound, and the yield of the next views.

The web process imports these modules, so they need only numpy and scipy.
"""
