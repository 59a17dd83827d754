"""Long series, such as readings and risk, stored compactly and quick to summarise over any span.

New frames are appended to a short *tail*. Every few minutes the tail is flushed into *pages*: a row for each ten
minutes of frames, and rows of statistics by minute, five minutes, half hour and three hours. Frames that arrive out of
order are flushed at once. A site's *head* says where its tail ends and holds the latest reading of each sensor.
"""
