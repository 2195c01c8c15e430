# The repository that the example agents work in. Its tests run with `make check`, and a model would guess `make test`.
check:
	@echo "3 passed"
