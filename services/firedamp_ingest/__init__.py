"""Files, HTTP, OPC UA and Kafka in; ordered frames with a quality per reading out."""
