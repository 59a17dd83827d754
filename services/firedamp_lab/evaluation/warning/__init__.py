"""The warning beside its baselines, over the continuous stream.

`recording` keeps what the stages and `baselines` say of each frame, and `methods` turns that into ways of warning. A
`scored_span` gives the figures of one. The other modules make tables and the `conclusion` from those figures.
"""
