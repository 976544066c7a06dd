"""GenICam cameras (GigE Vision, USB3 Vision, CoaXPress), through harvesters and a GenTL producer."""
