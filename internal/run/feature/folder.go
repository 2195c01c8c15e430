package feature

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file says in which folder of a repository a call is made. The top is ".", and "" is for a folder that is not known.

// worktree is the start of a path up to a working tree that is kept inside, or beside, its repository.
var worktree = lazyregexp.New(`^(?:.*/)?\.?worktrees/[^/]+(?:/|$)`)

// FolderOf says where a call of a run was made, as a path from the top of the repository.
func FolderOf(run *model.Run, call *model.Call, top string) string {
	folder := call.Dir
	if start := cmp.Or(run.Root, run.Dir); start != top || !IsInside(folder) {
		folder = relative(within(relative(start, ""), folder), relative(top, ""))
	}
	return FromTop(folder)
}

// FolderFrom says where a call is made, if its Dir is a path from the top of the repository.
func FolderFrom(call *model.Call) string { return FromTop(call.Dir) }

// FromTop cleans a relative path, and takes off the working tree that it may start with. It returns "" for a path outside the repository.
func FromTop(folder string) string {
	if strings.Contains(folder, "worktrees/") {
		folder = worktree.ReplaceAllString(folder, "")
	}
	if !IsInside(folder) {
		return ""
	}
	return path.Clean(folder)
}

// LikelyTop guesses the top of the repository around a folder, for when git cannot say. A package such as
// /srv/shop/packages/api lies in /srv/shop, and any other folder is taken to be the top itself.
func LikelyTop(dir string) string {
	const shallowest = 3

	parts := strings.Split(dir, "/")
	for i := shallowest; i < len(parts)-1; i++ {
		if top := strings.Join(parts[:i], "/"); toolchain.Any().PackageFolders[parts[i]] && top != Home(dir) {
			return top
		}
	}
	return dir
}

// HoldsIn reports whether a lesson for some folders holds in another. One with no folders holds anywhere.
func HoldsIn(folders []string, folder string) bool {
	return len(folders) == 0 || folder == "" || slices.Contains(folders, folder)
}
