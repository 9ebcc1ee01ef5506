package generated

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update/gitrepo"
)

const (
	downloadTimeout = 10 * time.Minute
	answerTimeout   = time.Minute
	maxRedirects    = 10
	digestPrefix    = "sha256:"
)

// downloader reads URLs and local files. Its cache keeps the last content of each URL, for offline use, and
// each content that was locked under its digest, since a server may drop or replace a package's base.
type downloader struct {
	access    func(ctx context.Context, location string) (gitrepo.Access, error)
	cacheDir  string
	isOffline bool
}

func digestOf(content string) string {
	return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256([]byte(content)))
}

type (
	downloadKey struct {
		downloader *downloader
		location   string
	}
	digestKey downloadKey
)

// get returns what is at a location now. A batch asks once.
func (d *downloader) get(ctx context.Context, location string) (string, error) {
	size := func(content string) int { return len(content) }
	content, err := batch.OnceSized(ctx, downloadKey{d, location}, size, func() (string, error) { return d.read(ctx, location) })
	if err != nil {
		return "", fmt.Errorf("%s: %w", redact.URL(location), err)
	}
	return content, nil
}

// lock returns the digest of what is at a location now, and keeps the content under that digest.
func (d *downloader) lock(ctx context.Context, location string) (string, error) {
	return batch.Once(ctx, digestKey{d, location}, func() (string, error) {
		content, err := d.get(ctx, location)
		if err != nil {
			return "", err
		}
		digest := digestOf(content)
		d.writeCached(digest, content)
		return digest, nil
	})
}

// cachedByDigest passes over an entry that is damaged.
func (d *downloader) cachedByDigest(digest string) (content string, isCached bool) {
	content, isCached = d.readCached(digest)
	return content, isCached && digestOf(content) == digest
}

// getLocked returns the content that had a digest at a location.
func (d *downloader) getLocked(ctx context.Context, location, digest string) (string, error) {
	if content, isCached := d.cachedByDigest(digest); isCached {
		return content, nil
	}
	now, err := d.lock(ctx, location)
	if err != nil {
		return "", err
	}
	if now != digest {
		return "", fmt.Errorf("%s has changed since it was locked (it was %s, and is %s), and the old content is %w in the cache; "+
			"have the old file put back, or name a version as the base, whose differences from the package then count as your edits",
			redact.URL(location), digest, now, regraft.ErrNotFound)
	}
	return d.get(ctx, location)
}

func (d *downloader) read(ctx context.Context, location string) (_ string, err error) {
	if redact.URL(location) != location {
		return "", errors.New("credentials do not belong in the URL, which the Kptfile keeps; put them in ~/.netrc or a git credential helper")
	}
	var access gitrepo.Access
	if d.access != nil {
		if access, err = d.access(ctx, location); err != nil {
			return "", err
		}
	}
	switch {
	case !isHTTP(location):
		return readLocalFile(location)
	case d.isOffline:
		if content, isCached := d.readCached(location); isCached {
			return content, nil
		}
		return "", fmt.Errorf("%w, and the cache has no copy of it", regraft.ErrOffline)
	}
	content, err := download(ctx, location, access)
	if err == nil {
		d.writeCached(location, content)
	}
	return content, err
}

func readLocalFile(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("file %w; check the path and the version", regraft.ErrNotFound)
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is no regular file; name a YAML file or a tar archive")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readLimited(file)
}

// readLimited refuses content that is larger than a file of a package may be.
func readLimited(content io.Reader) (string, error) {
	const limit = regraft.MaxFileSize
	var text strings.Builder
	size, err := io.Copy(&text, io.LimitReader(content, limit+1))
	if size > limit {
		return "", fmt.Errorf("%w: it may have %d MiB; take a smaller part of the release", regraft.ErrTooLarge, limit>>20)
	}
	return text.String(), err
}

func download(ctx context.Context, location string, access gitrepo.Access) (string, error) {
	transport, err := access.Transport()
	if err != nil {
		return "", err
	}
	defer transport.CloseIdleConnections()
	transport.TLSHandshakeTimeout, transport.ResponseHeaderTimeout = answerTimeout, answerTimeout
	// A server may label a .tgz as gzip-encoded, and a digest must be that of the file.
	transport.DisableCompression = true
	client := &http.Client{Transport: transport, Timeout: downloadTimeout, CheckRedirect: checkRedirect}

	content, err := request(ctx, client, location, gitrepo.Credentials{})
	if !errors.Is(err, errWantsCredentials) || access.Credentials == nil {
		return content, err
	}
	// A credential helper knows servers, and not single files.
	server, _ := url.Parse(location)
	server = &url.URL{Scheme: server.Scheme, Host: server.Host}
	credentials, helperErr := access.Credentials(ctx, server.String())
	if helperErr != nil || credentials == (gitrepo.Credentials{}) {
		return "", errors.Join(err, helperErr)
	}
	return request(ctx, client, location, credentials)
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch first := earlier[0].URL; {
	case len(earlier) >= maxRedirects:
		return errors.New("the server redirects too often")
	case first.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("the server redirects from HTTPS to plain HTTP")
	case next.URL.Host != first.Host:
		next.Header.Del("Authorization")
	}
	return nil
}

var errWantsCredentials = fmt.Errorf("%w: the server wants other credentials; put them in ~/.netrc or a git credential helper", regraft.ErrUnauthorized)

func request(ctx context.Context, client *http.Client, location string, credentials gitrepo.Credentials) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return "", errors.New("that is no valid URL")
	}
	if credentials != (gitrepo.Credentials{}) {
		req.SetBasicAuth(credentials.Username, credentials.Password)
	}
	response, err := client.Do(req)
	if err != nil {
		// The outer error quotes the last URL, which after a redirect may be signed.
		return "", unreachable(ctx, errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound, http.StatusGone:
		return "", fmt.Errorf("%w on the server; check the URL and the version", regraft.ErrNotFound)
	case http.StatusUnauthorized:
		return "", errWantsCredentials
	case http.StatusForbidden, http.StatusProxyAuthRequired:
		return "", fmt.Errorf("%w: the answer is %d; check the URL, the version and your credentials", regraft.ErrUnauthorized, response.StatusCode)
	default:
		return "", fmt.Errorf("%w: the answer is %d; try again later", regraft.ErrUnreachable, response.StatusCode)
	}
	content, err := readLimited(response.Body)
	if err != nil && !errors.Is(err, regraft.ErrTooLarge) {
		return "", unreachable(ctx, err)
	}
	return content, err
}

func unreachable(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w; check the URL, the proxy and the CA settings", regraft.ErrUnreachable, cause)
}

func (d *downloader) cachePath(key string) string {
	return filepath.Join(d.cacheDir, "v1", strings.TrimPrefix(digestOf(key), digestPrefix))
}

func (d *downloader) readCached(key string) (content string, isCached bool) {
	if d.cacheDir == "" {
		return "", false
	}
	bytes, err := os.ReadFile(d.cachePath(key))
	return string(bytes), err == nil
}

// writeCached ignores a failure, which only costs a later download.
func (d *downloader) writeCached(key, content string) {
	path := d.cachePath(key)
	if d.cacheDir == "" || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	if _, err := file.WriteString(content); errors.Join(err, file.Close()) == nil {
		_ = os.Rename(file.Name(), path)
	}
}
