LISTEN jobsubmit;
