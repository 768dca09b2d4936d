package tracing

// EndPage lets a test make a small bundle of several pages.
func (w *Writer) EndPage() error { return w.flush() }
