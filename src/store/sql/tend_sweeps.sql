SELECT tend_sweeps();
