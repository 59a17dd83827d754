"""The REST API, the console and the reports.

What users meet:

    routes/          the JSON API
    console/         the control room's pages
    period_report/   the report of a shift, a day or any period
    review/          the review of a week, a month or a file, and its mailing
    file_report/     report.html of `firedamp analyze`, which needs no server and no store

What those are built from:

    parameters.py    the site, sensor, alarm and period that a request names
    bodies/          the shapes of requests and answers
    status/          how a site stands now, and its grade
    history.py       a history of a site's past, in charts
    plan/            the mine's plan, and replays of events on it
    actions/         carrying out what people ask for
    sign_in/         passwords, and the first start
"""
