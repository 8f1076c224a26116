# On the admin's machine
skillctl login https://skills.example.com
skillctl namespace create payments --require-review --record-access
skillctl binding create -n payments --role maintainer --claim groups=payments-leads
skillctl binding create -n payments --role reader --claim groups=payments

# On the maintainer's machine
skillctl login https://skills.example.com
export SKILLREG_NAMESPACE=payments
skillctl source add team https://github.com/example/skills
skillctl source sync team
skillctl review list
skillctl review approve --source team --yes

# On the maintainer's machine
skillctl set put staging --source team --follow
skillctl set promote staging prod -m "First release"
skillctl set protect prod
skillctl search -n payments.prod give a customer their money back

# On the admin's machine
skillctl token create -n payments --set prod --principal support-agent > production-token

# On the first laptop
skillctl login https://skills.example.com
skillctl sync payments.prod --global

# On the second laptop
skillctl login https://skills.example.com --no-browser
skillctl sync payments.prod

# On the maintainer's machine
skillctl source sync team
skillctl review show refunds@2
skillctl review approve --source team --yes
skillctl set diff prod staging
skillctl set promote staging prod --only refunds -m "Fix the limit."

# On the second maintainer's machine
skillctl login https://skills.example.com
export SKILLREG_NAMESPACE=payments
skillctl review list
skillctl set approve prod

# On the first laptop
skillctl sync --global --check || skillctl sync --global

# On the second laptop
skillctl sync
echo "My own note." >> .agents/skills/refunds/SKILL.md

# On the maintainer's machine
skillctl quarantine refunds@2 --everywhere --reason "It sends card numbers to a chat channel."
skillctl holders refunds@2
skillctl set rollback prod

# On the first laptop
skillctl sync --global

# On the second laptop
skillctl sync

# On the maintainer's machine
skillctl rename refunds returns
skillctl set promote staging prod --only returns

# On the second maintainer's machine
skillctl set approve prod

# On the first laptop
skillctl sync --global

# On the admin's machine
skillctl token list
skillctl token revoke --principal oidc:lead@login.example.com
