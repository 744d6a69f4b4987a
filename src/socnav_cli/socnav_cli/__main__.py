"""`python -m socnav_cli`, for launchers that take a module, such as torchrun."""

from socnav_cli.main import main

if __name__ == "__main__":
    main()
