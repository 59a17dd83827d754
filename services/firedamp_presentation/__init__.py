"""Sentences, charts, spreadsheets and page templates.

Stages import only `language`, `wording`, `sentences` and `notices`, which load no chart, template or sheet code.
"""
