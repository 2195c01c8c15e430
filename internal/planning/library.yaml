# Facts under "done." record that a step ended well. All others come from sensors.
actions:
  - {id: build, category: test, cost: 1, description: Compile the code, preconditions: {build.ok: true}, effects: {done.build: true}}
  - {id: fix-build, category: test, agentType: test-executor, cost: 5, description: Make the code compile, preconditions: {build.ok: false}, effects: {build.ok: true}}
  - {id: run-unit-tests, category: test, cost: 1, description: Run the unit tests, preconditions: {tests.passing: true}, effects: {done.unitTests: true}}
  - {id: fix-failing-tests, category: test, agentType: test-executor, cost: 5, description: Repair the code or the tests until all pass, preconditions: {build.ok: true, tests.passing: false}, effects: {tests.passing: true}}
  - {id: run-integration-tests, category: test, cost: 3, description: Run the integration tests, preconditions: {done.unitTests: true}, effects: {done.integrationTests: true}}
  - {id: run-e2e-tests, category: test, cost: 5, description: Run the end-to-end tests, preconditions: {done.integrationTests: true}, effects: {done.e2eTests: true}}
  - {id: check-races, category: test, cost: 3, description: Run the tests under a race detector, preconditions: {tests.passing: true}, effects: {done.raceCheck: true}}
  - {id: check-flakiness, category: test, cost: 3, description: Run the tests several times in random order, preconditions: {tests.passing: true}, effects: {done.flakinessCheck: true}}
  - {id: fix-flaky-test, category: test, agentType: flaky-test-hunter, cost: 4, description: Make one flaky test steady, preconditions: {tests.flaky: {min: 1}}, effects: {tests.flaky: {delta: -1}}}
  - {id: run-contract-tests, category: test, agentType: api-contract-validator, cost: 3, description: Check the API against its contracts, preconditions: {build.ok: true}, effects: {done.contractTests: true}}

  - {id: measure-coverage, category: coverage, cost: 1, description: Run the tests with coverage, preconditions: {tests.passing: true}, effects: {done.coverage: true}}
  - {id: analyze-gaps, category: coverage, cost: 1, description: List what the tests leave out, preconditions: {done.coverage: true}, effects: {done.gapAnalysis: true}}
  - {id: generate-tests-for-coverage, category: coverage, agentType: test-generator, cost: 4, description: Write tests for code that has none, preconditions: {done.gapAnalysis: true, tests.passing: true, coverage.line: {max: 99.9}}, effects: {coverage.line: {delta: 15}}}
  - {id: generate-branch-tests, category: coverage, agentType: test-generator, cost: 5, description: Write tests for branches that are never taken, preconditions: {done.gapAnalysis: true, tests.passing: true, coverage.branch: {max: 99.9}}, effects: {coverage.branch: {delta: 15}}}
  - {id: run-mutation-tests, category: coverage, cost: 6, description: Check that the tests notice changes, preconditions: {tests.passing: true, coverage.line: {min: 60}}, effects: {done.mutationTests: true}}

  - {id: security-scan, category: security, agentType: security-scanner, cost: 2, description: Scan the source for weaknesses, preconditions: {build.ok: true}, effects: {done.securityScan: true}}
  - {id: vulnerability-check, category: security, agentType: security-scanner, cost: 1, description: Look up known faults in dependencies, effects: {done.vulnerabilityCheck: true}}
  - {id: fix-vulnerabilities, category: security, agentType: security-scanner, cost: 6, description: Remove the known vulnerabilities, preconditions: {done.vulnerabilityCheck: true, security.vulnerabilities: {min: 1}}, effects: {security.vulnerabilities: 0}}
  - {id: verify-dependencies, category: security, cost: 1, description: Check dependencies against their checksums, effects: {done.dependencyCheck: true}}
  - {id: owasp-audit, category: security, agentType: security-scanner, cost: 5, description: Review against the OWASP top ten, preconditions: {done.securityScan: true}, effects: {done.owaspAudit: true}}

  - {id: benchmark, category: performance, cost: 3, description: Run the benchmarks, preconditions: {tests.passing: true}, effects: {done.benchmark: true}}
  - {id: profile, category: performance, agentType: performance-tester, cost: 3, description: Find where the time goes, preconditions: {done.benchmark: true}, effects: {done.profile: true}}
  - {id: optimize-hot-path, category: performance, agentType: performance-tester, cost: 7, description: Speed up the slowest part, preconditions: {done.profile: true, performance.score: {max: 99}}, effects: {performance.score: {delta: 20}}}
  - {id: load-test, category: performance, agentType: performance-tester, cost: 5, description: Measure under load, preconditions: {done.benchmark: true}, effects: {done.loadTest: true}}
  - {id: chaos-test, category: performance, agentType: chaos-engineer, cost: 6, description: Inject faults under load, preconditions: {done.loadTest: true}, effects: {done.chaosTest: true}}

  - {id: run-linters, category: analysis, cost: 1, description: Run static checks, preconditions: {lint.clean: true}, effects: {done.lint: true}}
  - {id: fix-lint, category: analysis, agentType: quality-analyzer, cost: 3, description: Mend what static checks find, preconditions: {build.ok: true, lint.clean: false}, effects: {lint.clean: true}}
  - {id: analyze-complexity, category: analysis, agentType: code-complexity, cost: 2, description: Find the most tangled code, preconditions: {build.ok: true}, effects: {done.complexityAnalysis: true}}
  - {id: detect-code-smells, category: analysis, agentType: quality-analyzer, cost: 2, description: Look for duplication and dead code, preconditions: {build.ok: true}, effects: {done.smellAnalysis: true}}
  - {id: measure-quality, category: analysis, agentType: quality-gate, cost: 1, description: Sum up the analyses, preconditions: {done.complexityAnalysis: true, done.smellAnalysis: true, done.lint: true}, effects: {done.qualityReport: true}}

  - {id: spawn-agent, category: fleet, agentType: fleet-commander, cost: 1, description: Start one more agent, preconditions: {fleet.agents: {max: 18}}, effects: {fleet.agents: {delta: 1}}}
  - {id: scale-fleet, category: fleet, agentType: fleet-commander, cost: 3, description: Start four more agents, preconditions: {fleet.agents: {max: 15}}, effects: {fleet.agents: {delta: 4}}}
  - {id: optimize-topology, category: fleet, agentType: fleet-commander, cost: 2, description: Rearrange who hands work to whom, preconditions: {fleet.agents: {min: 3}}, effects: {done.topology: true}}
  - {id: run-sleep-cycle, category: fleet, cost: 2, description: Learn from the new runs, effects: {done.sleepCycle: true}}
  - {id: list-lessons, category: fleet, cost: 0.5, description: Report the lessons that are served, preconditions: {done.sleepCycle: true}, effects: {done.lessonReport: true}}

goals:
  - {name: green-tests, description: The unit tests pass, conditions: {tests.passing: true, done.unitTests: true}}
  - {name: coverage-80, description: The tests pass and cover 80% of the lines, conditions: {tests.passing: true, coverage.line: {min: 80}}}
  - {name: full-test-suite, description: Every level of test has passed, conditions: {done.e2eTests: true, done.contractTests: true}}
  - {name: stable-tests, description: No test is flaky or racy, conditions: {done.flakinessCheck: true, done.raceCheck: true, tests.flaky: {max: 0}}}
  - {name: clean-code, description: Static checks find nothing, conditions: {lint.clean: true, done.lint: true}}
  - {name: secure, description: Scans have run and no known vulnerability is left, conditions: {done.securityScan: true, done.vulnerabilityCheck: true, security.vulnerabilities: {max: 0}}}
  - {name: performance-baseline, description: Speed is measured alone and under load, conditions: {done.benchmark: true, done.loadTest: true}}
  - {name: quality-report, description: The code has been analysed, conditions: {done.qualityReport: true}}
  - {name: release-ready, description: 'Tested, covered, clean and race-free', conditions: {tests.passing: true, coverage.line: {min: 80}, lint.clean: true, done.integrationTests: true, done.raceCheck: true, done.dependencyCheck: true}}
  - {name: fleet-learned, description: The fleet has slept on its new runs, conditions: {done.lessonReport: true}}
