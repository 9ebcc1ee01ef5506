package gitconfig

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/regraft/regraft/update/gitrepo"
)

// httpSettings has the values of each http.* setting that applies to one URL, in order.
type httpSettings map[string][]string

func (h httpSettings) last(name string) string {
	if values := h[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (es entries) addHTTP(access *gitrepo.Access, location string) error {
	target, err := url.Parse(location)
	if err != nil {
		return nil //nolint:nilerr // This error quotes the password; gitrepo reports the invalid URL without it.
	}
	settings := es.httpSettingsFor(target)
	_, skipVerify := os.LookupEnv("GIT_SSL_NO_VERIFY")
	access.InsecureSkipVerify = skipVerify || slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(settings.last("sslverify")))
	if access.Header, err = settings.header(); err != nil {
		return err
	}
	if access.Proxy, err = settings.proxy(); err != nil {
		return err
	}
	if access.CABundle, err = settings.caBundle(); err != nil {
		return fmt.Errorf("%w; correct http.sslCAInfo or http.sslCAPath in git's configuration", err)
	}
	if access.ClientCertificate, err = settings.clientCertificate(); err != nil {
		return fmt.Errorf("%w; set http.sslCert and http.sslKey to PEM files without a passphrase", err)
	}
	return nil
}

// httpSettingsFor follows git's rule: a setting is skipped if an earlier setting of the same name has a
// more specific URL.
func (es entries) httpSettingsFor(target *url.URL) httpSettings {
	settings, best := httpSettings{}, map[string][]int{}
	for _, e := range es {
		if e.section != "http" {
			continue
		}
		if specificity, matches := matchURL(e.subsection, target); matches && slices.Compare(specificity, best[e.name]) >= 0 {
			settings[e.name], best[e.name] = append(settings[e.name], e.value), specificity
		}
	}
	return settings
}

// matchURL ranks a match by the length of its host, then of its path, then of its user.
func matchURL(pattern string, target *url.URL) (specificity []int, matches bool) {
	if pattern == "" {
		return nil, true
	}
	scope, err := url.Parse(pattern)
	if err != nil {
		return nil, false
	}
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	sameLabel := func(wanted, label string) bool { return wanted == "*" || strings.EqualFold(wanted, label) }
	path, user := strings.TrimSuffix(scope.Path, "/"), scope.User.Username()
	return []int{len(scope.Hostname()), len(path), len(user)},
		scope.Scheme == target.Scheme && port(scope) == port(target) &&
			slices.EqualFunc(strings.Split(scope.Hostname(), "."), strings.Split(target.Hostname(), "."), sameLabel) &&
			strings.HasPrefix(target.Path+"/", path+"/") &&
			(user == "" || user == target.User.Username())
}

func (h httpSettings) header() (http.Header, error) {
	header := http.Header{}
	for _, line := range h["extraheader"] {
		switch name, value, ok := strings.Cut(line, ":"); {
		case line == "":
			clear(header)
		case !ok || strings.Contains(strings.TrimSpace(name), " "):
			return nil, errors.New(`an http.extraHeader in git's configuration is not of the form "Name: value"; correct it`)
		default:
			header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	if agent := cmp.Or(os.Getenv("GIT_HTTP_USER_AGENT"), h.last("useragent")); agent != "" {
		header.Set("User-Agent", agent)
	}
	return header, nil
}

func getenv(name string) string { return cmp.Or(os.Getenv(name), os.Getenv(strings.ToUpper(name))) }

// proxy returns nil if net/http reads the proxy variables of the environment as git would.
func (h httpSettings) proxy() (func(*http.Request) (*url.URL, error), error) {
	location := h.last("proxy")
	if _, configured := h["proxy"]; !configured {
		if location = getenv("all_proxy"); location == "" || getenv("https_proxy")+getenv("http_proxy") != "" {
			return nil, nil
		}
	}
	if location == "" {
		return http.ProxyURL(nil), nil
	}
	if !strings.Contains(location, "://") {
		location = "http://" + location
	}
	proxy, err := url.Parse(location)
	if err != nil {
		return nil, errors.New("http.proxy in git's configuration, or ALL_PROXY, is no valid URL; correct it")
	}
	return func(request *http.Request) (*url.URL, error) {
		if bypassesProxy(request.URL.Hostname(), getenv("no_proxy")) {
			return nil, nil
		}
		return proxy, nil
	}, nil
}

func bypassesProxy(host, noProxy string) bool {
	address, _ := netip.ParseAddr(host)
	return slices.ContainsFunc(strings.Fields(strings.ReplaceAll(strings.ToLower(noProxy), ",", " ")), func(exempt string) bool {
		network, _ := netip.ParsePrefix(exempt)
		return exempt == "*" || network.Contains(address) || strings.HasSuffix("."+strings.ToLower(host), "."+strings.TrimPrefix(exempt, "."))
	})
}

func (h httpSettings) caBundle() (bundle []byte, err error) {
	if file := cmp.Or(os.Getenv("GIT_SSL_CAINFO"), h.last("sslcainfo")); file != "" {
		if bundle, err = os.ReadFile(expandHome(file)); err != nil {
			return nil, err
		}
	}
	if dir := cmp.Or(os.Getenv("GIT_SSL_CAPATH"), h.last("sslcapath")); dir != "" {
		files, err := os.ReadDir(expandHome(dir))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			content, _ := os.ReadFile(filepath.Join(expandHome(dir), file.Name()))
			bundle = append(append(bundle, '\n'), content...)
		}
	}
	return bundle, nil
}

func (h httpSettings) clientCertificate() (*tls.Certificate, error) {
	file := cmp.Or(os.Getenv("GIT_SSL_CERT"), h.last("sslcert"))
	if file == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(expandHome(file), expandHome(cmp.Or(os.Getenv("GIT_SSL_KEY"), h.last("sslkey"), file)))
	return &certificate, err
}
