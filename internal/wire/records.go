package wire

// StatusHeader on a trace record is the run's status after it. No signature covers it.
const StatusHeader = "Skillbus-Status"
