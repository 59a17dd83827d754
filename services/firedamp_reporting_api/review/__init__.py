"""The review that a ventilation officer signs: a week or a month by meter and shift, beside the period before.

`stored` reads a period's `Records` from the store, and `from_file` collects them from an export. From there on the two
share all code: `meters`, `cutting` and `totals` work out the figures, and `page` and `sheets` write them.
"""
