from firedamp_cli.main import main

main(prog_name="firedamp")
