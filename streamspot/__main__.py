from streamspot.cli.main import main

raise SystemExit(main())
