package finder

// So that a test's few skills get a saved index.
func init() { saveFrom = 3 }
