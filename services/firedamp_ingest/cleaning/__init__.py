"""The one path from a raw value to a reading, for files and for every live source.

`numbers` turns a raw value into a number, `quality` judges numbers against the site file, and `duplicates` chooses
between readings of one sensor at one time. `times` places a live source's local time, and `derived` adds the derived
sensors. A source only yields times, sensors, raw values and its own status.
"""
