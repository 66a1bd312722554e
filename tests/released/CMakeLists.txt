if(TARGET philomark_text)
  pm_add_released_clients(released philomark_text philomark QUICK)
endif()
