PACKAGES_sim += libibverbs-dev
