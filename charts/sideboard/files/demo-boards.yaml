boards:
  demo-gifts:
    name: Today's supporters
    dimensions: [ruid]
    period: day
