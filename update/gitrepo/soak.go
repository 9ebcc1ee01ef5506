package gitrepo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

var (
	_ update.SoakRecorder = (*Store)(nil)
	_ update.SoakRecorder = (*BranchStore)(nil)
)

// soakRefs returns the prefix of a wave's refs, each of which is named STATE-MILLISECONDS. The name holds the
// whole record, so a listing reads it with no fetch. Being neither branch nor tag, the ref starts no pipeline.
func soakRefs(key update.SoakKey) string {
	sum := sha256.Sum256([]byte(key.Upgrade + "\n" + key.Wave))
	return fmt.Sprintf("refs/regraft/soak/v1/%x/", sum[:8])
}

// ReadSoak implements [update.SoakRecorder]. Of the records of runs that raced, it returns the latest.
func (s *storeRepo) ReadSoak(ctx context.Context, key update.SoakKey) (record update.SoakRecord, err error) {
	r, err := s.openListed(ctx)
	if err != nil {
		return record, inRepository(s.url, err)
	}
	prefix := soakRefs(key)
	for _, ref := range r.refs.Under(prefix) {
		state, digits, _ := strings.Cut(strings.TrimPrefix(ref.Name, prefix), "-")
		milliseconds, err := strconv.ParseInt(digits, 10, 64)
		if since := time.UnixMilli(milliseconds).UTC(); err == nil && since.After(record.Since) {
			record = update.SoakRecord{State: state, Since: since}
		}
	}
	return record, nil
}

// WriteSoak implements [update.SoakRecorder] with a ref below refs/regraft/soak.
func (s *storeRepo) WriteSoak(ctx context.Context, key update.SoakKey, record update.SoakRecord) (err error) {
	defer func() { err = inRepository(s.url, err) }()
	r, err := s.open(ctx)
	if err != nil {
		return err
	}
	unlock, err := r.repo.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.refresh(ctx); err != nil {
		return err
	}
	var wanted gitdb.Update
	if !record.Since.IsZero() {
		wanted.Name = fmt.Sprintf("%s%s-%d", soakRefs(key), record.State, record.Since.UnixMilli())
		wanted.Old, wanted.New = r.hash(wanted.Name), r.hash(r.mainBranch())
		if !validRef(wanted.Name) || wanted.New.IsZero() {
			return fmt.Errorf("cannot create %q on the branch %s", wanted.Name, shortName(r.mainBranch()))
		}
		if err := r.pushSoakRef(ctx, wanted); err != nil {
			return err
		}
	}
	for _, ref := range r.refs.Under(soakRefs(key)) {
		if ref.Name == wanted.Name {
			continue
		}
		// An older record that a server will not delete is harmless beside a newer one.
		if err := r.pushSoakRef(ctx, gitdb.Update{Name: ref.Name, Old: ref.Hash}); err != nil && record.Since.IsZero() {
			return err
		}
	}
	return nil
}

func (r *openRepo) pushSoakRef(ctx context.Context, move gitdb.Update) error {
	refused, err := r.repo.push(ctx, r.db.NewBuilder(), []gitdb.Update{move}, false)
	if err == nil && len(refused) > 0 {
		err = fmt.Errorf("%s was refused: %s; allow pushes below refs/regraft/", move.Name, refused[move.Name])
	}
	return err
}
