/**:
  ros__parameters:
    unit: word                      # or sign
    # watchlist: ["STOP", "NO ENTRY"]
    # zones: ["0,0,1,0.8"]
