from imgquant.cli.main import main

main(prog_name="imgquant")
