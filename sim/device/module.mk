PACKAGES_sim += libibverbs-dev librdmacm-dev
