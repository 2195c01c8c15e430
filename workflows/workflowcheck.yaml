# These are pure. The checker sees only their use of reflection, pools and the allocator.
decls:
  encoding/json.Unmarshal: false
  github.com/nightlearn/nightlearn/internal/model.CheckProject: false
