"""Sentences, charts, spreadsheets and page templates.

Stages import only `wording`, `sentences` and `notices`, which load no chart, template or spreadsheet code.
"""
