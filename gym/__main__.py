from gym.cli.main import main

main()
