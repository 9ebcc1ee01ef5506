package ocirepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/archive"
)

const (
	// ORAS gives each layer a file name, and marks the layers that are archives of a directory.
	titleAnnotation  = "org.opencontainers.image.title"
	unpackAnnotation = "io.deis.oras.content.unpack"

	maxIndexDepth = 4
)

// contentlessLayers are the types of layer that hold no file of the package.
var contentlessLayers = []types.MediaType{
	"application/vnd.cncf.helm.chart.provenance.v1.prov",
	"application/vnd.oci.empty.v1+json",
}

// imageReader reads images from one repository. It asks for everything by digest, so that a layer
// comes from this registry even if its descriptor lists other URLs.
type imageReader struct {
	puller     *remote.Puller
	repository name.Repository
}

func pull(ctx context.Context, puller *remote.Puller, digest name.Digest) (*regraft.Package, error) {
	reader := imageReader{puller, digest.Context()}
	layers, err := reader.listLayers(ctx, digest.DigestStr())
	if err != nil {
		return nil, err
	}
	filePerLayer, err := reader.hasFilePerLayer(ctx, layers)
	if err != nil {
		return nil, err
	}
	tree := archive.NewImage()
	for _, layer := range layers {
		if filePerLayer && fileName(layer) != "" {
			err = reader.readLayer(ctx, layer, v1.Layer.Compressed, func(content io.Reader) error {
				return tree.AddFileLayer(fileName(layer), layer.Size, content)
			})
		} else {
			err = reader.readLayer(ctx, layer, v1.Layer.Uncompressed, func(content io.Reader) error {
				return tree.AddLayer(layer.Digest.String(), content)
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return regraft.NewPackage(tree.Flatten())
}

// listLayers returns the layers with content of an image, or of the image that an index leads to.
func (r imageReader) listLayers(ctx context.Context, digest string) ([]v1.Descriptor, error) {
	for range maxIndexDepth {
		fetched, err := r.puller.Get(ctx, r.repository.Digest(digest))
		if err != nil {
			return nil, err
		}
		if !fetched.MediaType.IsIndex() {
			manifest, err := v1.ParseManifest(bytes.NewReader(fetched.Manifest))
			if err != nil {
				return nil, err
			}
			return slices.DeleteFunc(manifest.Layers, func(layer v1.Descriptor) bool {
				return slices.Contains(contentlessLayers, layer.MediaType)
			}), nil
		}
		index, err := v1.ParseIndexManifest(bytes.NewReader(fetched.Manifest))
		if err != nil {
			return nil, err
		}
		chosen := chooseImage(index.Manifests)
		if chosen < 0 {
			return nil, fmt.Errorf("%w: the index lists no image; push the package again", regraft.ErrNotFound)
		}
		digest = index.Manifests[chosen].Digest.String()
	}
	return nil, fmt.Errorf("%w: no image is within %d levels of indexes; name the image by its digest", regraft.ErrNotFound, maxIndexDepth)
}

// chooseImage prefers linux/amd64 on every machine, so that a lock gives everyone the same files.
// Failing that it takes the first image, or returns -1. An attestation has the platform unknown/unknown.
func chooseImage(images []v1.Descriptor) int {
	if i := slices.IndexFunc(images, func(image v1.Descriptor) bool {
		return image.Platform == nil || image.Platform.OS == "linux" && image.Platform.Architecture == "amd64"
	}); i >= 0 {
		return i
	}
	return slices.IndexFunc(images, func(image v1.Descriptor) bool { return image.Platform.OS != "unknown" })
}

// fileName returns the name of the file that a layer may be, or "" for a layer that is surely an archive.
func fileName(layer v1.Descriptor) string {
	if layer.Annotations[unpackAnnotation] == "true" {
		return ""
	}
	return layer.Annotations[titleAnnotation]
}

// hasFilePerLayer reports whether a named layer is no tar archive. Media types cannot tell:
// by default, ORAS gives a plain file the type of a tar layer.
func (r imageReader) hasFilePerLayer(ctx context.Context, layers []v1.Descriptor) (bool, error) {
	for _, layer := range layers {
		if fileName(layer) == "" {
			continue
		}
		var start []byte
		err := r.readLayer(ctx, layer, v1.Layer.Uncompressed, func(content io.Reader) (err error) {
			start, err = io.ReadAll(io.LimitReader(content, archive.MagicEnd))
			return err
		})
		if err != nil || !archive.IsTar(string(start)) {
			return true, err
		}
	}
	return false, nil
}

func (r imageReader) readLayer(
	ctx context.Context, descriptor v1.Descriptor, open func(v1.Layer) (io.ReadCloser, error), read func(io.Reader) error,
) error {
	layer, err := r.puller.Layer(ctx, r.repository.Digest(descriptor.Digest.String()))
	if err != nil {
		return err
	}
	content, err := open(layer)
	if err != nil {
		return err
	}
	return errors.Join(read(content), content.Close())
}
