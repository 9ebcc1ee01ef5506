package gitrepo

import "net/http"

// Transport returns a transport with this access's proxy and certificates, for downloads that are not git's.
// It sends neither credentials nor Header.
func (a Access) Transport() (*http.Transport, error) {
	config, err := a.tlsConfig()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: a.Proxy, TLSClientConfig: config, ForceAttemptHTTP2: true}
	if transport.Proxy == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return transport, nil
}
