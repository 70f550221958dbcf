work@http://127.0.0.1:40359/v1: dummy-key-for-the-sample
