"""Run by Alembic, inside the transaction that `firedamp.store.migrate` has opened."""

from alembic import context

from firedamp.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,  # for its naming convention
    transactional_ddl=True,
)
context.run_migrations()
