package bench

func (w *workspace) timeWeb() {}
