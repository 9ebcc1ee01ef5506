package ocirepo_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/ocirepo"
)

func gzipped(content []byte) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return buffer.String()
}

func layer(mediaType types.MediaType, title, content string) mutate.Addendum {
	added := mutate.Addendum{Layer: static.NewLayer([]byte(content), mediaType), Annotations: map[string]string{}}
	if title != "" {
		added.Annotations["org.opencontainers.image.title"] = title
	}
	return added
}

func artifact(layers ...mutate.Addendum) v1.Image { return must(mutate.Append(empty.Image, layers...)) }

// index lists an image for each platform. Each image has the file "platform", which names it.
func index(platforms ...string) v1.ImageIndex {
	var images []mutate.IndexAddendum
	for _, platform := range platforms {
		images = append(images, mutate.IndexAddendum{
			Add:        artifact(layer(types.OCIUncompressedLayer, "", string(archive(file("platform", platform))))),
			Descriptor: v1.Descriptor{Platform: must(v1.ParsePlatform(platform))},
		})
	}
	return mutate.AppendManifests(empty.Index, images...)
}

func TestKindsOfArtifact(t *testing.T) {
	const plain = types.OCIUncompressedLayer // what ORAS calls any file
	packed := gzipped(archive(file("web/Chart.yaml", "name: web\n")))
	unpacked := map[string]string{"web/Chart.yaml": "name: web\n"}
	directory := layer(types.OCILayer, "web", packed)
	directory.Annotations["io.deis.oras.content.unpack"] = "true"
	long := strings.Repeat("# a comment\n", 100)

	repo := serve(t, newRegistry())
	for tag, test := range map[string]struct {
		pushed  remote.Taggable
		want    map[string]string
		wantErr error
	}{
		"amd64-is-preferred": {pushed: index("linux/arm64", "linux/amd64"), want: map[string]string{"platform": "linux/amd64"}},
		"no-amd64":           {pushed: index("unknown/unknown", "linux/arm64", "darwin/arm64"), want: map[string]string{"platform": "linux/arm64"}},
		"nested-index": {
			pushed: mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index("linux/arm64")}),
			want:   map[string]string{"platform": "linux/arm64"},
		},
		"attestation-only": {pushed: index("unknown/unknown"), wantErr: regraft.ErrNotFound},
		"file-per-layer": {
			pushed: artifact(layer(plain, "charts/web.tgz", packed), layer(plain, "Kptfile", "a"), layer("application/yaml", "./app/long.yaml", long),
				layer(plain, "empty", ""), directory),
			want: map[string]string{"charts/web.tgz": packed, "Kptfile": "a", "app/long.yaml": long, "empty": "", "web/Chart.yaml": "name: web\n"},
		},
		"one-file":      {pushed: artifact(layer(plain, "long.yaml", long)), want: map[string]string{"long.yaml": long}},
		"named-archive": {pushed: artifact(layer(plain, "web.tgz", packed)), want: unpacked},
		"name-escapes":  {pushed: artifact(layer(plain, "../outside", "a")), wantErr: regraft.ErrUnsafePath},
		"signed-chart": {
			pushed: artifact(layer("application/vnd.cncf.helm.chart.provenance.v1.prov", "", "-----BEGIN PGP SIGNED MESSAGE-----\n"),
				layer("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "", packed)),
			want: unpacked,
		},
	} {
		if err := remote.Push(must(name.NewTag(strings.TrimPrefix(repo, ocirepo.Scheme)+":"+tag)), test.pushed); err != nil {
			t.Fatal(err)
		}
		pkg, err := get(t.Context(), newSource(""), regraft.Ref{Repo: repo, Version: tag})
		if !errors.Is(err, test.wantErr) {
			t.Errorf("%s: got %v, want %v", tag, err, test.wantErr)
		}
		if diff := cmp.Diff(test.want, pkg.Map()); err == nil && diff != "" {
			t.Errorf("%s (-want +got):\n%s", tag, diff)
		}
	}
}
