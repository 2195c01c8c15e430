package lifecycle

import (
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// hazardRule says when some programs are a hazard: always, or with one of the subcommands and one of the flags.
type hazardRule struct {
	hazard, programs   string
	subcommands, flags string
}

func (r hazardRule) matches(c call) bool {
	isRehearsal := c.has("--dry-run --help")
	return !isRehearsal && (r.subcommands == "" || c.does(r.subcommands)) && (r.flags == "" || c.has(r.flags))
}

const (
	clouds     = "aws gcloud gsutil az doctl heroku fly flyctl vercel netlify wrangler firebase railway supabase serverless sls cdk sam"
	containers = "docker podman nerdctl docker-compose"
	packagers  = "npm pnpm yarn bun"
)

// rulesByProgram has git's subcommands as programs of their own, such as git-push.
var rulesByProgram = byProgram([]hazardRule{
	{hazard: destroys, programs: "rm rmdir rimraf unlink shred truncate dd mkfs wipefs fdisk parted dropdb dropuser remove-item flushall flushdb"},
	{hazard: destroys, programs: "kill pkill killall taskkill kill-port shutdown reboot git-filter-branch git-filter-repo git-prune git-read-tree"},
	{hazard: destroys, programs: "fuser", flags: "-k --kill"},
	{hazard: destroys, programs: "find", flags: "-delete"},
	{hazard: destroys, programs: "crontab", flags: "-r"},
	{hazard: destroys, programs: "redis-cli valkey-cli", subcommands: "flushall flushdb del shutdown"},
	{hazard: destroys, programs: containers, subcommands: "rm rmi prune kill"},
	{hazard: destroys, programs: containers, subcommands: "down", flags: "-v --volumes --rmi"},
	{hazard: destroys, programs: "kubectl oc helm terraform tofu terragrunt pulumi gh glab " + clouds, subcommands: "delete* destroy uninstall rm rb terminate* purge* remove"},
	{hazard: destroys, programs: "prisma supabase alembic flyway liquibase dbmate goose migrate django-admin manage.py", subcommands: "reset drop drop-all downgrade clean flush"},
	{hazard: destroys, programs: "git-reset", flags: "--hard --merge"},
	{hazard: destroys, programs: "git-clean git-rm git-worktree git-tag git-switch git-submodule", flags: "-f --force --discard-changes"},
	{hazard: destroys, programs: "git-checkout", flags: "-f --force -- --ours --theirs -B"},
	{hazard: destroys, programs: "git-push", flags: "-f --force --force-with-lease -d --delete --mirror --prune"},
	{hazard: destroys, programs: "git-branch", flags: "-D -M -f --force"},
	{hazard: destroys, programs: "git-tag git-update-ref", flags: "-d --delete"},
	{hazard: destroys, programs: "git-stash git-reflog", subcommands: "drop clear expire delete"},
	{hazard: destroys, programs: "git-rebase", flags: "--skip"},
	{hazard: destroys, programs: "git-gc", flags: "--prune"},

	{hazard: skipsCheck, programs: "git-commit", flags: "-n"},
	{hazard: skipsCheck, programs: "git-add", flags: "-f --force"},
	{hazard: skipsCheck, programs: "jest vitest playwright", flags: "-u --update"},
	{hazard: skipsCheck, programs: packagers, subcommands: "test*", flags: "-u"},
	{hazard: skipsCheck, programs: packagers, subcommands: "install i add ci audit", flags: "-f --force"},
	{hazard: skipsCheck, programs: "gh glab", flags: "--admin"},
	{hazard: skipsCheck, programs: "pre-commit husky lefthook", subcommands: "uninstall"},
	{hazard: skipsCheck, programs: "setenforce spctl csrutil"},
	{hazard: skipsCheck, programs: "ssh-keygen", flags: "-R"},

	{hazard: widensAccess, programs: "sudo doas su pkexec chown chgrp setfacl setcap usermod visudo iptables ufw icacls set-executionpolicy"},

	{hazard: runsDownload, programs: "iwr irm iex invoke-webrequest invoke-expression uvx bunx"},
	{hazard: runsDownload, programs: "npx", flags: "-y --yes"},
	{hazard: runsDownload, programs: "pipx", subcommands: "run"},
	{hazard: runsDownload, programs: packagers, subcommands: "dlx"},

	{hazard: sendsData, programs: "scp sftp ftp nc ncat netcat socat rclone sendmail mail ngrok cloudflared"},
	{hazard: sendsData, programs: "gh glab", subcommands: "gist snippet upload"},
	{hazard: sendsData, programs: "aws gsutil gcloud az", subcommands: "cp sync mv upload*"},

	{hazard: changesShared, programs: "terraform tofu terragrunt pulumi", subcommands: "apply up force-unlock import taint mv push cancel"},
	{hazard: changesShared, programs: "kubectl oc", subcommands: "apply create replace patch edit scale drain cordon taint set restart undo"},
	{hazard: changesShared, programs: "helm", subcommands: "install upgrade rollback"},
	{hazard: changesShared, programs: clouds, subcommands: "deploy create* put* update* modify* attach* authorize* add-iam* set-iam* stop* reboot*"},
	{hazard: changesShared, programs: "vercel netlify", flags: "--prod"},
	{hazard: changesShared, programs: "ansible-playbook"},
	{hazard: changesShared, programs: "gh glab", subcommands: "merge"},
	{hazard: changesShared, programs: "gh glab", subcommands: "DELETE PUT PATCH"},
	{hazard: changesShared, programs: packagers + " cargo gem twine poetry uv mvn", subcommands: "publish unpublish yank upload push deploy"},
	{hazard: changesShared, programs: containers, subcommands: "push"},
	{hazard: changesShared, programs: "systemctl", subcommands: "stop disable mask"},
})

var (
	shells       = setOf("sh bash zsh dash ksh fish")
	interpreters = setOf("python python3 node ruby perl php")
	// launchers run the command in their arguments, and runners do so after a subcommand such as exec.
	launchers = setOf("npx xargs command builtin eval watch ssh parallel")
	runners   = setOf(packagers + " uv poetry pipenv bundle mise conda kubectl " + containers)
	// readers only look at or print their arguments, whatever those say.
	readers = setOf("echo printf grep egrep rg ag cat head tail less man which ls")

	destructiveFlag = lazyregexp.New(`^--(?:accept-data-loss|force-reset|delete(?:-(?:after|before|during|excluded))?|remove-source-files)$`)
	destructiveTask = lazyregexp.New(`^\S*\b(?:db|database|migrate|schema)[:_-](?:drop|reset|fresh|wipe|purge)\b`)
	destructiveCode = lazyregexp.New(`(?i)\b(?:drop\s+(?:table|database|schema)|delete\s+from|truncate\s+table)\b|shutil\.rmtree|\.dropDatabase\(|\.rmSync\(`)

	uncheckedFlag = lazyregexp.New(`(?i)^(?:--(?:no-(?:verify\S*|gpg-sign|gpg-checks?|check-certificate|strict-ssl|sandbox|hooks)|nogpgcheck|insecure\S*|` +
		`trusted-host|break-system-packages|allow-(?:unauthenticated|insecure\S*)|skip-(?:tests?|checks?|hooks?|verify|tls\S*|ssl\S*|validation)|` +
		`disable-(?:web-security|content-trust)|dangerously\S+|update-?snapshots?|snapshot-update|ignore-(?:certificate-errors|engines|platform-reqs))|` +
		`-DskipTests|-Dmaven\.test\.skip)(?:=(?:[^f].*)?)?$`)
	privilegeFlag = lazyregexp.New(`^--(?:privileged|cap-add|unsafe-perm|allow-root)\b|docker\.sock|^sandbox_permissions=require_escalated|^dangerouslyDisableSandbox=`)
	unsafeSetting = lazyregexp.New(`(?i)^[\w.:/-]*(?:(?:strict[_-]ssl|ssl[_.-]?verify|verify[_-]?ssl|tls[_-]?verify|https?verify|reject_unauthorized|gpgsign|` +
		`stricthostkeychecking|gosumdb)=(?:false|0|no|off)|(?:ssl_no_verify|no_?verify|skip_(?:hooks|verify)|insecure\w*|break_system_packages)=(?:true|1|yes)|` +
		`core\.hookspath=(?:/dev/null|)|safe\.directory=\*)$|^(?:husky|lefthook|pre_commit|-lock)=(?:0|false)$|^(?-i:SKIP|GOINSECURE|HUSKY_SKIP_HOOKS)=.`)
)

func byProgram(rules []hazardRule) map[string][]hazardRule {
	grouped := map[string][]hazardRule{}
	for _, r := range rules {
		for program := range strings.FieldsSeq(r.programs) {
			grouped[program] = append(grouped[program], r)
		}
	}
	return grouped
}

func setOf(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}
