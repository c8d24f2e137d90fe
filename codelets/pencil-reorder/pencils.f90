module pencils
  implicit none

  integer, parameter :: sp = kind(1.0)

contains

  ! The transform's normalization is applied on the way.
  subroutine x_to_z(scale, field, pencil)
    real(sp), intent(in) :: scale, field(:, :, :)
    real(sp), intent(out) :: pencil(:, :, :)
    integer :: i, j, k

    do k = 1, size(field, 3)
      do j = 1, size(field, 2)
        do i = 1, size(field, 1)
          pencil(k, i, j) = scale * field(i, j, k)
        end do
      end do
    end do
  end subroutine x_to_z

end module pencils
