"""What every page shares: charts, wording, the stylesheet, templates and spreadsheets."""
