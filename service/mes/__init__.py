"""Every verdict for the MES, in the order of the record: to fetch, or delivered by webhook or MQTT."""
