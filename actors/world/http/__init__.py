"""HTTP that several actors share: address checks, proxies and a guarded client."""
